"""Measured grids that ship with Headstart, without their texts."""
