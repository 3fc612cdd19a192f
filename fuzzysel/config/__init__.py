"""The config: its model, its YAML file, its overrides, and its construction from arguments."""
