// Keeping threads out of libcurl, OpenSSL and the AWS SDK while `exit` takes those apart.
//
// Nobody joins the threads that make requests, as one may be stuck. So an exit handler closes the
// gate, and waits a moment for those inside to leave.
#pragma once

namespace feedline::remote {

// Call it once a library has registered its own exit handlers, as the latest runs first.
void close_gate_at_exit();

// Throws kCancelled once the process is exiting.
void check_gate_is_open();

// The calling thread is inside while this lives. Making one throws as `check_gate_is_open`.
class InsideGate {
 public:
  InsideGate();
  ~InsideGate();
  InsideGate(const InsideGate&) = delete;
  InsideGate& operator=(const InsideGate&) = delete;
};

}  // namespace feedline::remote
