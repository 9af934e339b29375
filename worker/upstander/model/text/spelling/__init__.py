"""The shipped model's tokenizer, which recognises disguised words such as `1d10t` and `id**t`.

A Python loop over words would cost more than the network, so a whole batch is processed as arrays.
Only masked and spaced words, which are rare, are matched one at a time.
"""
