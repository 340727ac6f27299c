"""The HTTP side: webhooks, notices and the console."""
