// The module's Transport, which sends each request to S3 or to a web server.
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "exit_gate.h"
#include "s3.h"

namespace feedline::remote {
namespace {

// The argument is not shown, as it may be the token itself.
std::string token_in(const std::string& name) {
  std::string token = variable(name.c_str());
  token.erase(token.find_last_not_of(" \r\n") + 1);
  require(!token.empty(),
          "the environment variable that 'token_variable' names is not set; give the name of a "
          "variable, such as HF_TOKEN, and not the token");
  require(std::ranges::all_of(token, [](char c) { return c > ' ' && c < '\x7f'; }), "the variable ",
          name, " holds spaces or other letters that no bearer token has");
  return token;
}

class CurlTransport final : public Transport {
 public:
  CurlTransport(const StorageOptions& options, void (*check_wanted)())
      : options_(options), http_(options.timeout_seconds, check_wanted) {
    if (!options.token_variable.empty()) token_ = token_in(options.token_variable);
  }

  Reply get(const Request& request, const Receiver& receive) const override {
    const InsideGate inside;
    const std::string_view url = request.url;
    if (to_lower(url.substr(0, 3)) == "s3:") return s3().get(http_, request, receive);
    Reply reply = http_.get({request.url, request.offset, request.count, token_}, receive).reply;
    const std::string_view rest = url.substr(url.find("://") + 3);
    if (!token_.empty()) {
      reply.credentials = "the variable " + options_.token_variable;
    } else if (rest.substr(0, rest.find('/')).find('@') != std::string_view::npos) {
      reply.credentials = "the URL's user and password";
    } else if (rest.find('?') != std::string_view::npos) {
      reply.credentials = "the URL's query, whose signature may have expired";
    }
    return reply;
  }

  std::optional<Page> parse_page(const std::string& body) const override {
    const InsideGate inside;
    return parse_listing(body);
  }

  std::string s3_endpoint() const override {
    const InsideGate inside;
    return s3().endpoint();
  }

 private:
  // Web URLs need nothing of the AWS SDK, so it starts with the first s3:// path.
  const S3& s3() const {
    const std::scoped_lock lock(mutex_);
    if (!s3_) s3_ = std::make_unique<S3>(options_);
    return *s3_;
  }

  StorageOptions options_;
  Http http_;
  std::string token_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<S3> s3_;
};

std::unique_ptr<Transport> make_transport(const StorageOptions& options, void (*check_wanted)()) {
  const InsideGate inside;
  return std::make_unique<CurlTransport>(options, check_wanted);
}

}  // namespace
}  // namespace feedline::remote

FDL_MODULE_EXPORT const feedline::remote::TransportHooks fdl_transport_hooks = {
    feedline::remote::make_transport};
