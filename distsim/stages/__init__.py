"""What a stage of the step is, and the stages that need no package of their own."""
