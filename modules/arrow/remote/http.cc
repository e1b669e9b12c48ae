#include "http.h"

#include <curl/curl.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <exception>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "exit_gate.h"

namespace feedline::remote {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kPollMilliseconds = 40;
constexpr long kMostRedirects = 10;
constexpr long kBufferBytes = 256 << 10;
constexpr size_t kMostErrorBytes = 16 << 10;

template <class T, auto Free>
using Owned = std::unique_ptr<T, decltype([](T* owned) { Free(owned); })>;

void start_curl() {
  static const CURLcode result = [] {
    const CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
    close_gate_at_exit();
    return code;
  }();
  if (result != CURLE_OK) fail(Status::kIo, "cannot start libcurl: ", curl_easy_strerror(result));
}

// The file that libcurl was built for lies in the environment of its build.
std::string find_certificates() {
  for (const char* name : {"CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (std::string path = variable(name); !path.empty()) return path;
  }
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return "";
}

Mishap mishap_of(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
      return Mishap::kUnreachable;
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
    case CURLE_TOO_MANY_REDIRECTS:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_BAD_FUNCTION_ARGUMENT:
      return Mishap::kLasting;
    default:
      return Mishap::kBrokenOff;
  }
}

// One request, from its options to its reply.
class Transfer {
 public:
  Transfer(CURL* easy, const Transport::Receiver& receive) : easy_(easy), receive_(receive) {}
  ~Transfer() { curl_easy_reset(easy_); }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  void prepare(const HttpRequest& request, const std::string& certificates) {
    const unsigned as_it_is = request.is_for_s3 ? CURLU_PATH_AS_IS : 0;
    const CURLUcode code =
        curl_url_set(url_.get(), CURLUPART_URL, with_escapes(request.url).c_str(), as_it_is);
    require(code == CURLUE_OK, "the URL is malformed: ", curl_url_strerror(code));
    set(CURLOPT_CURLU, url_.get());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_BUFFERSIZE, kBufferBytes);
    set(CURLOPT_USERAGENT, "feedline");
    set(CURLOPT_FILETIME, 1L);
    set(CURLOPT_WRITEFUNCTION, &on_body);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_HEADERFUNCTION, &on_header);
    set(CURLOPT_HEADERDATA, this);
    if (!certificates.empty()) set(CURLOPT_CAINFO, certificates.c_str());
    if (request.offset != 0 || request.count != kToTheEnd) {
      std::string range = std::to_string(request.offset) + '-';
      if (request.count != kToTheEnd) range += std::to_string(request.offset + request.count - 1);
      set(CURLOPT_RANGE, range.c_str());
    }
    request.is_for_s3 ? prepare_for_s3(request) : prepare_for_web(request);
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  Clock::time_point last_heard() const { return last_heard_; }

  // `result` is empty if the server was silent for too long.
  HttpReply finish(std::optional<CURLcode> result, double timeout_seconds) {
    if (failure_) std::rethrow_exception(failure_);
    if (result == CURLE_OUT_OF_MEMORY) throw std::bad_alloc();
    read_head();
    Reply& reply = answer_.reply;
    // An error's status says all, however its body ends.
    if (result == CURLE_OK || has_enough_ || reply.status >= 400) return std::move(answer_);
    if (result) {
      reply.mishap = mishap_of(*result);
      reply.cause = curl_easy_strerror(*result);
      if (*result == CURLE_UNSUPPORTED_PROTOCOL && reply.status >= 300) {
        reply.cause = "the server redirects to another or a less secure protocol";
      }
      if (*result == CURLE_PEER_FAILED_VERIFICATION) {
        reply.cause =
            "the server's certificate is not trusted, or is for another host; "
            "SSL_CERT_FILE names a file of certificates to trust";
      }
    } else {
      long request_bytes = 0;
      curl_easy_getinfo(easy_, CURLINFO_REQUEST_SIZE, &request_bytes);
      reply.mishap = request_bytes == 0 ? Mishap::kUnreachable : Mishap::kBrokenOff;
      reply.cause = cat("the server was silent for ", timeout_seconds, " s");
    }
    return std::move(answer_);
  }

 private:
  // Names hold spaces and accents, which no URL may. Escapes that are there already stay.
  static std::string with_escapes(std::string_view url) {
    const size_t path = std::min(url.find('/', url.find("://") + 3), url.size());
    std::string result(url.substr(0, path));
    for (const char letter : url.substr(path)) {
      const bool is_plain = letter > ' ' && letter < '\x7f' &&
                            std::string_view("\"<>\\^`{|}").find(letter) == std::string_view::npos;
      is_plain ? result += letter : result += escaped({&letter, 1});
    }
    return result;
  }

  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = curl_easy_setopt(easy_, option, value);
    if (code == CURLE_OUT_OF_MEMORY) throw std::bad_alloc();
    if (code != CURLE_OK) {
      fail(Status::kIo, "libcurl refuses its option ", option, ": ", curl_easy_strerror(code));
    }
  }

  void add_header(const std::string& line) {
    curl_slist* longer = curl_slist_append(headers_.get(), line.c_str());
    if (longer == nullptr) throw std::bad_alloc();
    if (!headers_) headers_.reset(longer);
  }

  // libcurl sends a token or a password to the URL's own scheme, host and port only.
  void prepare_for_web(const HttpRequest& request) {
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, kMostRedirects);
    set(CURLOPT_REDIR_PROTOCOLS_STR,
        to_lower(request.url.substr(0, 5)) == "https" ? "https" : "http,https");
    add_header("Accept-Encoding: identity");
    if (!request.bearer_token.empty()) add_header("Authorization: Bearer " + request.bearer_token);
  }

  void prepare_for_s3(const HttpRequest& request) {
    const AwsKeys& keys = request.keys;
    if (keys.id.empty()) return;
    set(CURLOPT_AWS_SIGV4, ("aws:amz:" + request.region + ":s3").c_str());
    set(CURLOPT_USERNAME, keys.id.c_str());
    set(CURLOPT_PASSWORD, keys.secret.c_str());
    if (!keys.session_token.empty()) add_header("x-amz-security-token: " + keys.session_token);
  }

  std::string header(const char* name) const {
    curl_header* found = nullptr;
    const bool is_there = curl_easy_header(easy_, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK;
    return is_there ? found->value : "";
  }

  int64_t number(CURLINFO what) const {
    curl_off_t value = -1;
    curl_easy_getinfo(easy_, what, &value);
    return value;
  }

  void read_head() {
    if (std::exchange(has_head_, true)) return;
    long status = 0;
    curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &status);
    answer_.reply = {.status = static_cast<int>(status),
                     .length = number(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T),
                     .modified = number(CURLINFO_FILETIME_T),
                     .retry_after_seconds = number(CURLINFO_RETRY_AFTER),
                     .content_range = header("Content-Range"),
                     .etag = header("ETag")};
    if (status >= 300) answer_.bucket_region = header("x-amz-bucket-region");
  }

  bool take(std::string_view piece) {
    read_head();
    const int status = answer_.reply.status;
    if (status == 200 || status == 206) return receive_(answer_.reply, piece);
    return answer_.error_body.append(piece).size() < kMostErrorBytes;
  }

  static size_t on_header(char* /*line*/, size_t /*one*/, size_t count, void* transfer) {
    static_cast<Transfer*>(transfer)->last_heard_ = Clock::now();
    return count;
  }

  static size_t on_body(char* bytes, size_t /*one*/, size_t count, void* transfer) {
    Transfer& self = *static_cast<Transfer*>(transfer);
    try {
      self.has_enough_ = !self.take({bytes, count});
    } catch (...) {
      self.failure_ = std::current_exception();  // It must not pass through libcurl's C code.
    }
    self.last_heard_ = Clock::now();
    return self.has_enough_ || self.failure_ ? CURL_WRITEFUNC_ERROR : count;
  }

  CURL* easy_;
  const Transport::Receiver& receive_;
  Owned<CURLU, curl_url_cleanup> url_{curl_url()};
  Owned<curl_slist, curl_slist_free_all> headers_;
  HttpReply answer_;
  Clock::time_point last_heard_ = Clock::now();
  bool has_head_ = false;
  bool has_enough_ = false;
  std::exception_ptr failure_;
};

}  // namespace

// It serves one request at a time. Only through a multi handle can a wait be ended promptly.
class Http::Connection {
 public:
  Connection() : multi_(curl_multi_init()), easy_(curl_easy_init()) {
    if (multi_ == nullptr || easy_ == nullptr) {
      curl_easy_cleanup(easy_);
      curl_multi_cleanup(multi_);
      fail(Status::kIo, "cannot open a connection: out of memory or of file descriptors");
    }
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, 2L);  // One may be for a redirect.
  }
  ~Connection() {
    curl_easy_cleanup(easy_);
    curl_multi_cleanup(multi_);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  HttpReply get(const Http& http, const HttpRequest& request, const Transport::Receiver& receive) {
    Transfer transfer(easy_, receive);
    transfer.prepare(request, request.is_for_s3 ? http.certificates_for_s3_ : http.certificates_);
    if (curl_multi_add_handle(multi_, easy_) != CURLM_OK) throw std::bad_alloc();
    const auto remove = [this](CURL* easy) { curl_multi_remove_handle(multi_, easy); };
    const std::unique_ptr<CURL, decltype(remove)> added(easy_, remove);
    return transfer.finish(run(http, transfer), http.timeout_seconds_);
  }

 private:
  std::optional<CURLcode> run(const Http& http, const Transfer& transfer) {
    const std::chrono::duration<double> timeout(http.timeout_seconds_);
    while (true) {
      http.check_wanted_();
      check_gate_is_open();
      int count = 0;
      CURLMcode code = curl_multi_perform(multi_, &count);
      if (const CURLMsg* end = curl_multi_info_read(multi_, &count)) return end->data.result;
      if (Clock::now() - transfer.last_heard() > timeout) return std::nullopt;
      if (code == CURLM_OK) code = curl_multi_poll(multi_, nullptr, 0, kPollMilliseconds, nullptr);
      if (code != CURLM_OK) fail(Status::kIo, "libcurl failed: ", curl_multi_strerror(code));
    }
  }

  CURLM* multi_;
  CURL* easy_;
};

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string escaped(std::string_view text) {
  if (text.empty()) return "";
  const Owned<char, curl_free> result(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
  if (!result) throw std::bad_alloc();
  return result.get();
}

Http::Http(double timeout_seconds, void (*check_wanted)())
    : timeout_seconds_(timeout_seconds),
      check_wanted_(check_wanted),
      certificates_(find_certificates()),
      certificates_for_s3_(variable("AWS_CA_BUNDLE")) {
  if (certificates_for_s3_.empty()) certificates_for_s3_ = certificates_;
  start_curl();
}

Http::~Http() {
  try {
    const InsideGate inside;
    idle_.clear();
  } catch (const std::exception&) {  // The process is exiting, which closes them.
    for (std::unique_ptr<Connection>& connection : idle_) std::ignore = connection.release();
  }
}

HttpReply Http::get(const HttpRequest& request, const Transport::Receiver& receive) const {
  std::unique_lock lock(mutex_);
  std::unique_ptr<Connection> connection;
  if (!idle_.empty()) {
    connection = std::move(idle_.back());
    idle_.pop_back();
  }
  lock.unlock();
  if (!connection) connection = std::make_unique<Connection>();
  HttpReply answer = connection->get(*this, request, receive);
  lock.lock();
  idle_.push_back(std::move(connection));
  return answer;
}

}  // namespace feedline::remote
