#include "io/remote/client.h"

#include <algorithm>
#include <charconv>
#include <random>
#include <thread>
#include <utility>

#include "base/cancel.h"
#include "base/fingerprint.h"
#include "base/outage.h"
#include "base/urls.h"
#include "io/io_threads.h"

namespace feedline::remote {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::string_view kChanged = "the object changed while it was being read";
constexpr Seconds kFirstPause{0.05};
constexpr Seconds kLongestPause{5};

// A host that has never answered is more likely mistyped than down.
constexpr Seconds kPatienceAtFirst{3};

// How long a refused request waits for another to show that the credentials are good.
constexpr Seconds kWaitForWitness{0.5};

constexpr size_t kLargestPage = 64 << 20;

void sleep_for(Seconds time) {
  const Clock::time_point end = Clock::now() + std::chrono::round<Clock::duration>(time);
  while (Clock::now() < end) {
    check_not_abandoned();
    std::this_thread::sleep_until(std::min(end, Clock::now() + 2 * kCancelPollInterval));
  }
}

// Such as "https://host:8000" or "s3://bucket".
std::string server_of(const std::string& url) {
  const std::string shown = path_without_secrets(url);
  return shown.substr(0, shown.find_first_of("/?", shown.find("://") + 3));
}

bool is_success(const Reply& reply) { return reply.status == 200 || reply.status == 206; }

bool may_pass(const Reply& reply) {
  if (reply.mishap != Mishap::kNone) return reply.mishap != Mishap::kLasting;
  if (reply.status == 501 || reply.status == 505) return false;
  // S3 gives the last with the status 400.
  return is_success(reply) || reply.status >= 500 || reply.status == 408 || reply.status == 429 ||
         reply.cause == "RequestTimeout";
}

bool is_about_credentials(const Reply& reply) {
  return reply.status == 401 || reply.status == 403 || reply.cause == "ExpiredToken" ||
         reply.cause == "InvalidToken";
}

std::string describe(const Reply& reply) {
  if (reply.mishap != Mishap::kNone) return reply.cause;
  if (is_success(reply)) return "the answer is incomplete";
  return cat("the server answers ", reply.status, reply.cause.empty() ? "" : " ", reply.cause);
}

std::string describe_refusal(const Request& request, const Reply& reply) {
  const std::string start =
      cat(describe(reply), " for '", path_without_secrets(request.url), "'; ");
  if (!reply.credentials.empty()) return start + "the credentials are from " + reply.credentials;
  if (!is_web_url(request.url)) return start + "no credentials were sent, as `anonymous` is set";
  return start + "no credentials were sent; `token_variable` gives a bearer token";
}

// The number at the start of the text, or -1.
int64_t leading_number(std::string_view text) {
  int64_t number = -1;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

// One answer's body, of which it passes on the part that is wanted.
class Body {
 public:
  Body(int64_t start, int64_t end, std::optional<ObjectVersion>& version, const Client::Sink& sink)
      : next_(start), end_(end), version_(version), sink_(sink) {}

  // The offset of the first byte that is still to come.
  int64_t next() const { return next_; }

  bool take(const Reply& head, std::string_view piece) {
    if (position_ < 0) begin(head);
    const int64_t start = std::exchange(position_, position_ + std::ssize(piece));
    const int64_t stop = std::min(position_, last_wanted());
    if (stop > next_) {
      sink_(next_, piece.substr(next_ - start, stop - next_));
      next_ = stop;
    }
    // Ending a request early costs its connection. And only its end tells an unstated size.
    return position_ <= last_wanted() || version_.value().size < 0;
  }

  // Returns whether all that is wanted has come.
  bool finish(const Reply& reply) {
    if (!is_success(reply)) return false;
    if (position_ < 0 && reply.mishap != Mishap::kNone) return false;
    if (position_ < 0) begin(reply);
    ObjectVersion& version = version_.value();
    if (version.size < 0 && reply.mishap == Mishap::kNone) version.size = position_;
    return version.size >= 0 && next_ >= last_wanted();
  }

 private:
  void begin(const Reply& head) {
    ObjectVersion seen = {head.length, head.modified, head.etag};
    position_ = 0;
    if (head.status == 206) {  // The range is as in "bytes 100-199/5000".
      const std::string_view range = head.content_range;
      position_ = leading_number(range.substr(range.find(' ') + 1));
      seen.size = leading_number(range.substr(range.rfind('/') + 1));
      if (position_ < 0 || position_ > next_ || seen.size < position_) {
        fail(Status::kIo, "the server answers with the range '", range.substr(0, 80),
             "', expected one from byte ", next_, " with the object's size");
      }
    }
    pin_version(version_, seen);
  }

  int64_t last_wanted() const {
    const int64_t size = version_.value().size;
    return size < 0 ? end_ : std::min(end_, size);
  }

  int64_t next_;
  int64_t end_;
  int64_t position_ = -1;  // The offset of the body's next byte, once it has begun.
  std::optional<ObjectVersion>& version_;
  const Client::Sink& sink_;
};

}  // namespace

FileVersion ObjectVersion::as_file_version() const {
  Fingerprint tag;
  tag.add(etag);
  constexpr int64_t kLatest = INT64_MAX / 1'000'000'000;
  return {size, std::clamp<int64_t>(modified, 0, kLatest) * 1'000'000'000, tag.value()};
}

void pin_version(std::optional<ObjectVersion>& known, const ObjectVersion& seen) {
  if (!known) known = seen;
  if (known->size < 0) known->size = seen.size;
  if (seen.etag != known->etag || (seen.size >= 0 && seen.size != known->size) ||
      (seen.etag.empty() && seen.modified != known->modified)) {
    fail_bad_file(kChanged);
  }
}

bool says_changed(const std::exception& error) { return error.what() == kChanged; }

// The failures of one read since it last made progress.
class Client::Patience {
 public:
  int failures() const { return failures_; }
  Seconds spent() const { return Clock::now() - first_failure_; }

  // True if there has been one before.
  bool note_refusal() { return std::exchange(was_refused_, true); }

  // False if the time is up. Otherwise it has paused.
  bool pause(Seconds limit, Seconds at_least) {
    if (failures_++ == 0) first_failure_ = Clock::now();
    const Seconds left = limit - spent();
    if (left <= Seconds(0)) return false;
    // The pauses differ, so that the requests which failed together do not return together.
    std::minstd_rand random(Clock::now().time_since_epoch().count());
    const Seconds full = std::min(kFirstPause * (1 << std::min(failures_ - 1, 16)), kLongestPause);
    const Seconds time = full * std::uniform_real_distribution(0.5, 1.0)(random);
    sleep_for(std::min(std::max(time, at_least), left));
    return true;
  }

 private:
  int failures_ = 0;
  bool was_refused_ = false;
  Clock::time_point first_failure_;
};

Client::Client(std::unique_ptr<Transport> transport, const StorageOptions& options)
    : transport_(std::move(transport)),
      retry_seconds_(options.retry_seconds),
      max_requests_(options.max_requests) {}

int64_t Client::fetch(const std::string& url, int64_t offset, int64_t count,
                      std::optional<ObjectVersion>& version, const Sink& sink) {
  const int64_t end = count == kToTheEnd ? INT64_MAX : offset + count;
  Patience patience;
  for (int64_t next = offset, furthest = offset;;) {
    // With the size still unknown, the range must not be empty.
    const int64_t start = std::min(next, end - 1);
    const Request request = {url, start, count == kToTheEnd ? kToTheEnd : end - start};
    Body body(next, end, version, sink);
    const Reply reply = send(
        request, [&](const Reply& head, std::string_view piece) { return body.take(head, piece); });
    if (reply.status == 416) {  // The object ends before the range.
      if (version && version->size > start) fail_bad_file(kChanged);
      if (version && version->size < 0) version->size = start;
      if (!version && start == 0) version = ObjectVersion{0};
      return next - offset;
    }
    if (reply.status == 200 && start > 0 && next == offset) {
      warn("ranges", cat("the server of '", path_without_secrets(url),
                         "' ignores ranges, so each part of a file is read from the file's start"));
    }
    if (body.finish(reply)) {
      note_success(request);
      return body.next() - offset;
    }
    const bool has_progressed = body.next() > furthest;
    if (has_progressed) patience = {};
    furthest = std::max(furthest, body.next());
    // A server may give less of a range than was asked for, which is no failure.
    const bool was_part = has_progressed && reply.status == 206 && reply.mishap == Mishap::kNone;
    if (!was_part) handle_failure(request, reply, patience);
    // If nothing would tell a change, pieces of different answers are not joined.
    const bool can_join = was_part || !version || !version->etag.empty() || version->modified >= 0;
    next = can_join ? body.next() : offset;
  }
}

Page Client::list(const std::string& prefix, const PageRequest& page) {
  const Request request = {.url = prefix, .page = page};
  for (Patience patience;;) {
    std::string body;
    const Reply reply = send(request, [&](const Reply& /*head*/, std::string_view piece) {
      return body.append(piece).size() <= kLargestPage;
    });
    if (is_success(reply) && reply.mishap == Mishap::kNone) {
      std::optional<Page> parsed = transport_->parse_page(body);
      if (!parsed) fail(Status::kIo, "the answer is not a listing; is the endpoint an S3 server?");
      note_success(request);
      return std::move(*parsed);
    }
    handle_failure(request, reply, patience);
  }
}

Reply Client::send(const Request& request, const Transport::Receiver& receive) {
  std::unique_lock lock(mutex_);
  while (!request_ended_.wait_for(lock, 5 * kCancelPollInterval,
                                  [&] { return open_requests_ < max_requests_; })) {
    check_not_abandoned();
  }
  ++open_requests_;
  ++report_.requests;
  lock.unlock();
  int64_t bytes = 0;
  const auto end_request = [&] {
    lock.lock();
    --open_requests_;
    report_.bytes += bytes;
    lock.unlock();
    request_ended_.notify_one();
  };
  Reply reply;
  try {
    reply = transport_->get(request, [&](const Reply& head, std::string_view piece) {
      bytes += std::ssize(piece);
      return receive(head, piece);
    });
  } catch (...) {
    end_request();
    throw;
  }
  end_request();
  return reply;
}

void Client::note_success(const Request& request) {
  const std::scoped_lock lock(mutex_);
  has_succeeded_ = true;
  if (!request.page) last_read_ = request.url;
}

void Client::handle_failure(const Request& request, const Reply& reply, Patience& patience) {
  if (reply.mishap == Mishap::kNone && is_about_credentials(reply)) {
    // Credentials that have expired would get every sample skipped. So an object counts as
    // forbidden only while another one can still be read.
    if (reply.status != 403 || request.page || !others_are_readable(request, reply)) {
      fail(kOutage, describe_refusal(request, reply));
    }
    if (patience.note_refusal()) fail_bad_file(describe_refusal(request, reply));
    return;  // Access may have come back between the two requests.
  }
  if (reply.mishap == Mishap::kNone && (reply.status == 404 || reply.status == 410)) {
    const bool is_of_file = reply.cause != "NoSuchBucket";
    throw Error(Status::kNotFound, describe(reply), is_of_file ? Fault::kBadSample : Fault::kOther);
  }
  if (!may_pass(reply)) fail(Status::kIo, describe(reply));

  Seconds limit(retry_seconds_);
  if (!has_succeeded_ && reply.mishap == Mishap::kUnreachable) {
    limit = std::min(limit, kPatienceAtFirst);
  }
  if (!has_succeeded_ && reply.mishap == Mishap::kNoCredentials) fail(kOutage, describe(reply));
  if (!patience.pause(limit, Seconds(reply.retry_after_seconds))) {
    const int tries = patience.failures();
    const std::string endpoint = is_web_url(request.url) ? "" : transport_->s3_endpoint();
    fail(kOutage, "gave up on ", endpoint.empty() ? server_of(request.url) : endpoint, " after ",
         tries, tries == 1 ? " try" : " tries", " in ", std::lround(patience.spent().count()),
         " s: ", describe(reply));
  }
  const std::scoped_lock lock(mutex_);
  ++report_.retries;
}

bool Client::others_are_readable(const Request& request, const Reply& reply) {
  // A URL's own signature may have expired before the others'.
  const std::string shown = path_without_secrets(request.url);
  if (shown.ends_with(kSecretMask) || (!reply.cause.empty() && reply.cause != "AccessDenied")) {
    return false;
  }
  std::string witness;
  for (const Clock::time_point start = Clock::now(); witness.empty();) {
    std::unique_lock lock(mutex_);
    witness = last_read_;
    const bool may_come = open_requests_ > 0 && Clock::now() - start < kWaitForWitness;
    lock.unlock();
    if (witness.empty() && !may_come) return false;
    if (witness.empty()) sleep_for(kCancelPollInterval);
  }
  if (!reply.credentials.empty() && server_of(witness) != server_of(request.url)) return false;
  return is_success(send({witness, 0, 1}, [](const Reply& head, std::string_view /*piece*/) {
    return head.status == 206;
  }));
}

void Client::note_cache_hit(int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  ++report_.cache_hits;
  report_.cache_bytes += bytes;
}

void Client::warn(const std::string& topic, const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (topics_.insert(topic).second) report_.warnings.push_back(text);
}

StorageReport Client::take_report() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(report_, {});
}

}  // namespace feedline::remote
