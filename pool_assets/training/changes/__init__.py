"""Trains the pair judge, which tells a built or removed pool from one that a scan missed."""
