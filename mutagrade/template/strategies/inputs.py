"""A strategy of argument tuples, under the function's name. Solutions are compared with the reference on these."""

from hypothesis import strategies as st

encode = st.tuples(st.text(alphabet="abA", max_size=12))
