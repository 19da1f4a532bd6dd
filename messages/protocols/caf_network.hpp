#pragma once

// The differences between CAF 0.17 and CAF 1.x in the I/O and OpenSSL modules.
// caf_version.hpp does the same for CAF's core.

#include <caf/io/middleman.hpp>
#include <caf/openssl/all.hpp>

#include "messages/protocols/caf_version.hpp"

namespace troupe::core::compat {

/// Loads the network modules so that CAF refuses every peer without a
/// certificate that `authority` has signed. The three arguments name files.
inline void use_mutual_tls(caf::actor_system_config& config,
                           const std::string& authority,
                           const std::string& certificate,
                           const std::string& key) {
#if CAF_MAJOR_VERSION < 1
  config.load<caf::io::middleman>().load<caf::openssl::manager>();
  config.openssl_cafile = authority;
  config.openssl_certificate = certificate;
  config.openssl_key = key;
  config.set("middleman.workers", 0);
#else
  caf::core::init_global_meta_objects();
  caf::io::middleman::init_global_meta_objects();
  config.load<caf::io::middleman>().load<caf::openssl::manager>();
  config.set("caf.openssl.cafile", authority);
  config.set("caf.openssl.certificate", certificate);
  config.set("caf.openssl.key", key);
  config.set("caf.middleman.workers", 0);
#endif
  share_work(config, 1);
}

} // namespace troupe::core::compat
