"""Builds the shipped model: public sets and the project's examples, a teacher, then a student."""
