// Finding bodies by id, through an open hash table whose entries are 1 + a place in the list of ids.

INLINE int first_probe(i64 id, int mask) { return int(scramble(id)) & mask; }

// Maximum: the place of an id that is listed twice.
KERNEL index_ids(int entry, In<i64> ids, int mask, Out<int> table, Tally<1, 0>& repeated) {
    for (int at = first_probe(ids[entry], mask), held; (held = atomic_swap_if(&table[at], 0, entry + 1)); at = (at + 1) & mask)
        if (ids[held - 1] == ids[entry]) return repeated.raise(0, double(entry));
}

// `entry_of` gets each body's place in the list, or -1. Sum: the bodies found.
KERNEL find_ids(int body, In<i64> id, In<i64> ids, int mask, In<int> table, int first_counted, Out<int> entry_of,
                Tally<0, 1>& found) {
    int at = first_probe(id[body], mask);
    while (table[at] && ids[table[at] - 1] != id[body]) at = (at + 1) & mask;
    entry_of[body] = table[at] - 1;
    found.count(0, table[at] && body >= first_counted);
}

// For a field of any type, as words of four bytes.
KERNEL set_field(int body, In<int> entry_of, In<int> values, int words, Out<int> field) {
    if (entry_of[body] < 0) return;
    i64 from = i64(entry_of[body]) * words, to = i64(body) * words;
    if (words == 6) for (int word = 0; word < 6; ++word) field[to + word] = values[from + word];  // A vector: unrolled.
    else for (int word = 0; word < words; ++word) field[to + word] = values[from + word];
}
