"""What `upstander demo` runs. It needs the `demo` extra."""

from upstander.cli.showcase.show import SAMPLES, showcase

__all__ = ["SAMPLES", "showcase"]
