// One call of a plug-in's function: the fdl_env that it is given, and whether it has failed.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "feedline_plugin.h"

namespace feedline::plugin {

class Arguments;
class BatchEnv;
class Definitions;

// Fails with kUserCode unless the plug-in has kept a rule of feedline_plugin.h.
template <class... Parts>
void require_of_plugin(bool condition, const Parts&... parts) {
  if (!condition) fail(Status::kUserCode, parts...);
}

// This class serves the functions that have no batch. No exception may pass through the plug-in, so
// a service keeps its error here, and `call` throws it once the plug-in has returned.
class Env : public fdl_env {
 public:
  // What the function may use. A service refuses to work if its part is null.
  struct Parts {
    const char* function;  // Its name, for messages.
    void* user_data = nullptr;
    const Arguments* arguments = nullptr;
    Definitions* definitions = nullptr;
    std::function<void(std::string_view topic, std::string_view text)> warn;
  };

  explicit Env(Parts parts);
  virtual ~Env() = default;
  Env(const Env&) = delete;
  Env& operator=(const Env&) = delete;

  // Runs the plug-in's function, and throws if it has failed.
  template <class Function>
  void call(const Function& function) {
    try {
      function();
    } catch (...) {
      note_failure(escaped_exception());
    }
    if (failure_) throw Error(*failure_);
  }

  virtual bool ok() const noexcept { return !failure_; }

  // The first failure counts.
  virtual void note_failure(const Error& error) noexcept;

  // Each throws if the function may not use that.
  const Arguments& arguments() const;
  Definitions& definitions() const;
  virtual BatchEnv& batch();

  void warn(std::string_view topic, std::string_view text) const { parts_.warn(topic, text); }

 protected:
  // The exception being handled, which a plug-in has thrown against the rules.
  static Error escaped_exception() noexcept;

 private:
  Parts parts_;
  std::optional<Error> failure_;
};

}  // namespace feedline::plugin
