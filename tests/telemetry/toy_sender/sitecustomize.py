"""Registers the toy sender in every process of a server that has this folder on its PYTHONPATH."""

import toyphone

from telemetry.sources import register

register(toyphone.SOURCE)
