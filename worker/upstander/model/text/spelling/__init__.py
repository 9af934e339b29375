"""Reads words through their disguises, for a whole batch at once.

A loop over words would cost more than the network, so the work is done on arrays. Only masked and
spaced words, which are rare, are mended one at a time.
"""
