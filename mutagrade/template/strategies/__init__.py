"""Inputs. Nothing here imports impl/ or mutants/."""
