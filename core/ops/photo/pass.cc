// A pass on the CPU: a tight loop for the edit, and one for each step.
#include "ops/photo/pass.h"

#include <array>

#include "ops/photo/histogram.h"
#include "ops/photo/neighbours.h"

namespace feedline::photo {
namespace {

using Tables = std::array<std::array<uint8_t, kLevels>, 3>;

// The loops take their parameters by value, so that a store cannot be taken to change them.
template <class Map>
[[gnu::flatten]] void map_frame(Frame frame, const uint8_t* in, uint8_t* out, Map map) {
  for (int32_t i = 0; i < frame.pixels(); ++i) frame.store(out, i, map(frame.load(in, i)));
}

void look_up(const Frame& frame, const uint8_t* in, uint8_t* out, const Tables& tables) {
  map_frame(frame, in, out, [&](const Pixel& pixel) {
    return Pixel{{tables[0][pixel[0]], tables[1][pixel[1]], tables[2][pixel[2]]}};
  });
}

Tables tables_from_histogram(Frame frame, const uint8_t* in, Step step) {
  const int histograms = histograms_for(step.action);
  uint32_t counts[3][kLevels] = {};
  for (int32_t i = 0; i < frame.pixels(); ++i) {
    const Pixel pixel = frame.load(in, i);
    if (histograms == 1) {
      ++counts[0][gray_of(pixel)];
    } else {
      for (int c = 0; c < 3; ++c) ++counts[c][pixel[c]];
    }
  }
  Tables tables;
  for (int c = 0; c < 3; ++c) {
    const uint32_t* own = counts[c % histograms];
    const Summary summary(own);
    uint32_t darker = 0;
    for (int level = 0; level < kLevels; darker += own[level++]) {
      tables[c][level] = summary.map(step, level, darker);
    }
  }
  return tables;
}

void run_step(const Frame& frame, const uint8_t* in, uint8_t* out, Step step) {
  if (maps_levels(step.action)) {
    Tables tables;
    for (int level = 0; level < kLevels; ++level) tables[0][level] = map_level(step, level);
    tables[1] = tables[2] = tables[0];
    look_up(frame, in, out, tables);
  } else {
    map_frame(frame, in, out, [step](const Pixel& pixel) { return map_pixel(step, pixel); });
  }
}

template <class GetAction>
[[gnu::flatten]] void make_frame(Source source, uint8_t* out, Edit edit, GetAction action) {
  for (int y = 0, index = 0; y < source.frame.height; ++y) {
    for (int x = 0; x < source.frame.width; ++x) {
      source.frame.store(out, index++, make_pixel(action(), edit, source, x, y));
    }
  }
}

void run_edit(const Pass& pass) {
  const Step step = pass.edit.step;
  const Source source = {pass.frame, pass.in};
  if (needs_histogram(step.action)) {
    look_up(pass.frame, pass.in, pass.out, tables_from_histogram(pass.frame, pass.in, step));
  } else if (step.action == Action::kWarpNearest) {
    // So little work for a pixel that choosing the action each time would show.
    make_frame(source, pass.out, pass.edit, [] { return Action::kWarpNearest; });
  } else {
    make_frame(source, pass.out, pass.edit, [step] { return step.action; });
  }
}

}  // namespace

void run_on_host(const Pass& pass) {
  const uint8_t* in = pass.in;
  if (pass.edit.step.action != Action::kNone) {
    run_edit(pass);
    in = pass.out;
  }
  for (int k = 0; k < pass.num_steps; ++k) {
    run_step(pass.frame, in, pass.out, pass.steps[k]);
    in = pass.out;
  }
  if (in != pass.out) run_step(pass.frame, in, pass.out, {});
}

}  // namespace feedline::photo
