"""Turns texts into verdicts. It needs no broker."""
