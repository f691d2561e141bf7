"""An app's credentials: where they are kept, how they are got, and how they join a request."""
