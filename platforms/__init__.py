"""Targets, boards, firmware export and emulation."""
