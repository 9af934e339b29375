"""The state transition, which takes stored state and inputs, and returns new state and events.

It is pure, and it is the only code that decides what is stored. The worker, `replay`, `erase` and
`rebuild` differ only in the inputs that they give it. It has two steps, because the cases that
must be loaded depend on how the posts change: first `posts.change_post`, then
`incidents.change_case`.
"""
