"""Follows each pool from one flight of imagery to the next, and tells what really changed."""

REGISTER_NAME = "register.sqlite"
REGISTER_VERSION = 3
