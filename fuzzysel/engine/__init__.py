"""Planning an experiment, executing the plan, and building and writing its result tables."""
