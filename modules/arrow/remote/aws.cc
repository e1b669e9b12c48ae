#include "aws.h"

#include <aws/core/Aws.h>
#include <aws/core/Globals.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/auth/GeneralHTTPCredentialsProvider.h>
#include <aws/core/auth/STSCredentialsProvider.h>
#include <aws/core/client/ClientConfiguration.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/core/config/EndpointResolver.h>
#include <aws/core/utils/xml/XmlSerializer.h>
#include <aws/io/channel_bootstrap.h>
#include <aws/io/event_loop.h>
#include <pthread.h>

#include <chrono>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "exit_gate.h"

namespace feedline::remote {
namespace {

namespace auth = Aws::Auth;
namespace io = Aws::Crt::Io;

using Aws::Utils::Xml::XmlDocument;
using Aws::Utils::Xml::XmlNode;
using Clock = std::chrono::steady_clock;
using Provider = std::shared_ptr<auth::AWSCredentialsProvider>;

// Many requests fail together, and one search serves them all.
constexpr std::chrono::milliseconds kSearchAtMostEvery{200};

std::mutex sdk_mutex;
bool sdk_has_our_thread = false;
bool is_new_child = false;

// The SDK fetches some credentials on a thread of its own. One is enough. Its owner is never
// destroyed, as that would wait for the thread, also at the exit of a child that does not have it.
std::shared_ptr<io::ClientBootstrap> start_sdk_thread() {
  io::EventLoopGroup thread(1);
  io::DefaultHostResolver resolver(thread, 8, 30);
  sdk_has_our_thread = true;
  return {new io::ClientBootstrap(thread, resolver), [](io::ClientBootstrap*) {}};
}

// If another library has started the SDK, the threads are its own, and must stay too. At exit they
// would be ended in the background, while the allocator that they use is destroyed.
void keep_threads_of_others() {
  const io::ClientBootstrap* theirs = Aws::GetDefaultClientBootstrap();
  if (sdk_has_our_thread || theirs == nullptr || !*theirs) return;
  aws_event_loop_group_acquire(theirs->GetUnderlyingHandle()->event_loop_group);
}

// The SDK counts its users, so pyarrow may start and stop it too. We never stop it.
void start_sdk() {
  [[maybe_unused]] static const int once = [] {
    Aws::SDKOptions options;
    options.httpOptions.initAndCleanupCurl = false;
    options.ioOptions.clientBootstrap_create_fn = start_sdk_thread;
    Aws::InitAPI(options);
    keep_threads_of_others();
    close_gate_at_exit();
    return pthread_atfork([] { sdk_mutex.lock(); }, [] { sdk_mutex.unlock(); },
                          [] {
                            is_new_child = true;
                            sdk_mutex.unlock();
                          });
  }();
  const std::scoped_lock lock(sdk_mutex);
  if (std::exchange(is_new_child, false) && sdk_has_our_thread) {
    Aws::SetDefaultClientBootstrap(start_sdk_thread());
  }
  Aws::Config::ReloadCachedConfigFile();
  Aws::Config::ReloadCachedCredentialsFile();
}

bool may_ask_instance() { return to_lower(variable("AWS_EC2_METADATA_DISABLED")) != "true"; }

template <class Kind>
bool is_a(const Provider& provider) {
  return dynamic_cast<const Kind*>(provider.get()) != nullptr;
}

// Empty for the providers that read a profile.
std::string source_of(const Provider& provider) {
  if (is_a<auth::EnvironmentAWSCredentialsProvider>(provider)) {
    return "the variables AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
  }
  if (is_a<auth::STSAssumeRoleWebIdentityCredentialsProvider>(provider)) {
    return "the role of the web identity token";
  }
  if (is_a<auth::GeneralHTTPCredentialsProvider>(provider)) return "the container's role";
  if (is_a<auth::InstanceProfileCredentialsProvider>(provider)) return "the instance's role";
  return "";
}

std::string text_in(const XmlNode& parent, const char* name) {
  XmlNode child = parent.FirstChild(name);
  return child.IsNull() ? "" : Aws::Utils::Xml::DecodeEscapedXmlText(child.GetText());
}

std::vector<std::string> texts_in(const XmlNode& root, const char* item, const char* name) {
  std::vector<std::string> texts;
  for (XmlNode node = root.FirstChild(item); !node.IsNull(); node = node.NextNode(item)) {
    texts.push_back(text_in(node, name));
  }
  return texts;
}

}  // namespace

struct AwsProfile::Search {
  std::mutex mutex;
  Provider found;
  std::string source;
  std::optional<Clock::time_point> last;
};

AwsProfile::AwsProfile(const std::string& name)
    : name_(name), is_chosen_(!name.empty()), search_(std::make_unique<Search>()) {
  start_sdk();
  if (!is_chosen_) name_ = auth::GetConfigProfileName();
  const bool is_known =
      Aws::Config::HasCachedConfigProfile(name_) || Aws::Config::HasCachedCredentialsProfile(name_);
  require(is_known || name_ == "default", "there is no AWS profile '", name_, "' in '",
          auth::GetConfigProfileFilename(), "' or '",
          auth::ProfileConfigFileAWSCredentialsProvider::GetCredentialsProfileFilename(), "'");
  region_ = variable("AWS_REGION");
  if (region_.empty()) region_ = variable("AWS_DEFAULT_REGION");
  if (region_.empty()) region_ = Aws::Config::GetCachedConfigProfile(name_).GetRegion();
  endpoint_ = Aws::Config::EndpointResolver::EndpointSource("s3", name_);
}

AwsProfile::~AwsProfile() {
  try {
    const InsideGate inside;
    search_.reset();
  } catch (const std::exception&) {  // The process is exiting, and the SDK may be gone.
    std::ignore = search_.release();
  }
}

// The SDK's chain would not say which of its providers has answered.
std::optional<FoundKeys> AwsProfile::find_keys() const {
  Search& search = *search_;
  const std::scoped_lock lock(search.mutex);
  const auto keys_of = [&](const Provider& provider) -> std::optional<FoundKeys> {
    const auth::AWSCredentials keys = provider->GetAWSCredentials();
    if (keys.GetAWSAccessKeyId().empty() || keys.GetAWSSecretKey().empty()) return std::nullopt;
    return {{{keys.GetAWSAccessKeyId(), keys.GetAWSSecretKey(), keys.GetSessionToken()},
             search.source}};
  };
  if (search.found) {
    if (std::optional<FoundKeys> keys = keys_of(search.found)) return keys;
    search.found = nullptr;
  } else if (search.last && Clock::now() < *search.last + kSearchAtMostEvery) {
    return std::nullopt;
  }

  start_sdk();
  // The flag keeps it from asking the instance for a region.
  auto config = Aws::Client::ClientConfiguration(name_.c_str(), true).credentialProviderConfig;
  config.profile = name_;
  if (!region_.empty()) config.region = region_;
  config.imdsConfig.disableImds = is_chosen_ || !may_ask_instance();
  const auth::DefaultAWSCredentialsProviderChain chain(config);
  std::optional<FoundKeys> keys;
  for (const Provider& provider : chain.GetProviders()) {
    const bool is_instance = is_a<auth::InstanceProfileCredentialsProvider>(provider);
    search.source = source_of(provider);
    if ((is_chosen_ && !search.source.empty()) || (is_instance && !may_ask_instance())) continue;
    if (search.source.empty()) search.source = cat("the AWS profile '", name_, "'");
    keys = keys_of(provider);
    if (!keys) continue;
    search.found = provider;
    break;
  }
  search.last = Clock::now();
  return keys;
}

void AwsProfile::forget_keys() const {
  const std::scoped_lock lock(search_->mutex);
  if (!search_->found || Clock::now() < search_->last.value() + kSearchAtMostEvery) return;
  search_->found = nullptr;
}

std::string AwsProfile::places() const {
  if (is_chosen_) return cat("the profile '", name_, "'");
  return cat("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, the profile '", name_,
             "' or the machine's role");
}

std::optional<Page> parse_listing(const std::string& xml) {
  const XmlDocument document = XmlDocument::CreateFromXmlString(xml);
  if (!document.WasParseSuccessful()) return std::nullopt;
  XmlNode root = document.GetRootElement();
  if (root.IsNull() || root.GetName() != "ListBucketResult") return std::nullopt;
  Page page = {texts_in(root, "Contents", "Key"), texts_in(root, "CommonPrefixes", "Prefix")};
  if (text_in(root, "IsTruncated") != "true") return page;
  page.next_token = text_in(root, "NextContinuationToken");
  if (page.next_token.empty()) {
    fail(Status::kIo, "the server cuts the listing short, and does not say how to go on");
  }
  return page;
}

std::string member_of_error(const std::string& xml, const char* name) {
  const XmlDocument document = XmlDocument::CreateFromXmlString(xml);
  if (!document.WasParseSuccessful()) return "";
  XmlNode root = document.GetRootElement();
  return root.IsNull() ? "" : text_in(root, name);
}

}  // namespace feedline::remote
