"""HTTP: the API, OFREP, the dashboard and the OpenAPI document."""
