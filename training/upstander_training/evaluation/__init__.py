"""Measures a bundle on labelled texts. Only the HTML report needs the `train` extra."""
