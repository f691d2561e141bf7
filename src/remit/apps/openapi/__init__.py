"""OpenAPI and Swagger documents as a source of tools."""
