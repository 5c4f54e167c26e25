"""Fits the pair judge to labelled pairs of NAIP years."""
