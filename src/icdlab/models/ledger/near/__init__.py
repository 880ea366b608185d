"""Near matches: words of one noun phrase that resemble a code's name, whether or not the vocabulary has them.

Names are the official ones, the user's titles, and those that coders marked. That reaches codes which no training note
has, and across languages. What is found in one noun phrase never depends on another, nor on what is asserted of it.

1. `lexicon` says which words of the names each word of the note stands for.
2. `candidates` pairs windows of words with the names that they resemble.
3. `clues` describes each pair, and `judge` says from that how likely a coder is to mark it.
"""
