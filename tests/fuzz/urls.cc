// URLs and patterns: masking secrets, joining paths and expanding braces.
#include "base/urls.h"

#include <algorithm>

#include "io/patterns.h"
#include "target.h"

void feedline::check(std::string_view input) {
  const std::string text(input);
  const std::string masked = path_without_secrets(text);
  expect(is_url(text) || masked == text, "a local path stays as it is");
  expect(scheme_of(masked) == scheme_of(text), "masking keeps the scheme");
  without_secrets(text);
  path_in(folder_of(text), name_in(text));
  path_in("https://host/a/b?q", text);

  if (text.find("hunter2") == std::string::npos) {
    const std::string url = "https://me:hunter2@host/" + text + "?&key=hunter2";
    expect(path_without_secrets(url).find("hunter2") == std::string::npos, "secrets are masked");
  }

  // The limit on paths allows more than a fuzzer has time for.
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  if (text.size() > 40 || std::ranges::count_if(text, is_digit) > 5) return;
  accepts({Status::kInvalidArgument}, [&] {
    const std::vector<std::string> paths = expand_braces(text);
    expect(text.find('{') != std::string::npos || paths == std::vector{text},
           "a path with no braces stays as it is");
    expect(!paths.empty(), "a pattern gives a path");
  });
}
