def encode(words, more):
    return []
