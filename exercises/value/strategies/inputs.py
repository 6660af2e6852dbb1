from hypothesis import strategies as st

from mutagrade.inputs import Arguments, earlier, sequences

number = st.integers(-4, 4).map(float) | st.integers(-19, 19).map(lambda tenths: tenths / 10)
methods: dict[str, Arguments] = dict.fromkeys(["backward", "relu", "tanh"], st.tuples())
methods |= dict.fromkeys(["__add__", "__mul__", "__sub__"], st.tuples(earlier | number))
methods |= dict.fromkeys(["__radd__", "__rmul__", "__rsub__"], st.tuples(number))
Value = sequences(st.tuples(number), methods, steps=6)
