"""The plain data that a subject and the dashboard exchange. It knows no engine and no screen."""
