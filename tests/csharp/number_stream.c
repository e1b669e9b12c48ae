/* An Arrow C stream for TableTests.cs: a column "n" with 10 to 13, in two arrays. */
#include "arrow_stream.h"

static NumberStream numbers;

/* Rewinds the one stream. Unless it is 0, an error follows its rows. */
void* open_numbers(int error) {
  numbers = (NumberStream){.batches = 2, .error = error};
  return open_number_stream(&numbers);
}

/* How many of its arrays have been released since then. */
int count_releases(void) { return numbers.releases; }
