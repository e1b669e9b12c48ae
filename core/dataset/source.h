// A data set that is read by index.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/batch.h"

namespace feedline {

class Error;
class RunContext;

// What a reader makes when its pipeline is built. It never changes afterwards, so lanes read from
// it at the same time. The order of the samples is not its business; see Order.
class Source {
 public:
  Source() = default;
  virtual ~Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  // At least 1.
  virtual int64_t size() const = 0;
  virtual std::string name_of(int64_t index) const = 0;
  virtual std::span<const std::string> class_names() const = 0;

  // What opening it passed over or assumed, as sentences for the pipeline's warnings.
  virtual std::span<const std::string> warnings() const { return {}; }

  // Why opening it left out some of its files, if it did. Only a pipeline that skips bad samples
  // takes such a data set.
  virtual const Error* damage() const { return nullptr; }

  // A hash of the samples' names and labels, in order, so that a checkpoint can tell its data set.
  // It leaves out the folder that they are in, which may move. Stored checkpoints hold it, so it
  // must never change.
  virtual uint64_t fingerprint() const = 0;

  // The column of this name as one number for each sample, with NaN for a null. It need not be
  // among the reader's outputs. Empty if the data set has no columns; if it has, this throws for a
  // name that is not one of them, and for a column that does not hold numbers.
  virtual std::vector<double> numbers_in(std::string_view /*column*/) const { return {}; }

  // How many samples beyond a step's own it wants to be told of, to fetch them meanwhile.
  virtual int64_t samples_ahead() const { return 0; }

  // Says which samples will be read next, after those that were expected before. `starts_over`:
  // those others will not be read after all, as the pipeline has moved. It must not block.
  virtual void expect(std::span<const int64_t> /*indices*/, bool /*starts_over*/) const {}

  // Makes the context's outputs, in host memory, from the samples at `indices`.
  virtual void read(RunContext& context, std::span<const int64_t> indices) const = 0;
};

}  // namespace feedline
