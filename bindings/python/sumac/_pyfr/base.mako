${next.body()}
