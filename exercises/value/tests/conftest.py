import mutagrade

mutagrade.bind_dependencies(__file__)
