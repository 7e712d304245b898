"""The worker process behind the dashboard, and the messages it exchanges."""
