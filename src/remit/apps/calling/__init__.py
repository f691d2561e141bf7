"""From a tool and its arguments to a request, and from the reply to text."""
