/** Searches vectors that do not fit in memory. Run with {@code --enable-native-access=vecstore}. */
module vecstore {
  exports vecstore;
}
