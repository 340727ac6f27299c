"""Notices trouble and tells the operator: alerts, the heartbeat and pruning."""
