"""Pages for people. They call what the API calls, and have no rules of their own."""
