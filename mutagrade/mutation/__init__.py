"""Makes mutants, finds their killers and confirms the survivors. It may import `suite`, `grading` and all below."""
