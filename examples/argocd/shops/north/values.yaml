currency: SEK
