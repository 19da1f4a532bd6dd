// Makes and checks the remote proxy's certificates, and keeps OpenSSL's latest
// error.

#include <atomic>
#include <memory>

#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "actors/remote/proxy/remote_proxy.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::remote_proxy {
namespace {

std::atomic<unsigned long> last_error = 0;

/// Set before any thread starts.
std::string expected_name;

template <class T>
using owned = std::unique_ptr<T, void (*)(T*)>;

std::string error_text(unsigned long code) {
  const char* words = ERR_reason_error_string(code);
  return code == 0          ? ""
         : words != nullptr ? words
                            : reason(ERR_GET_REASON(code));
}

void require(bool held, const std::string& what) {
  if (!held)
    give_up(what + ": " + error_text(ERR_peek_error()));
}

bool is_an_address(const std::string& host) {
  return owned<ASN1_OCTET_STRING>{a2i_IPADDRESS(host.c_str()),
                                  ASN1_OCTET_STRING_free} != nullptr;
}

struct identity {
  owned<EVP_PKEY> key{EVP_EC_gen("P-256"), EVP_PKEY_free};
  owned<X509> certificate{X509_new(), X509_free};
};

/// Issues a certificate, which is an authority's if there is no `issuer`.
/// `purpose` keeps a client from posing as a server.
identity issue(const std::string& name, long serial, const identity* issuer,
               const char* purpose, const std::string& other_names = {}) {
  constexpr long day = 24L * 3600;
  identity made;
  auto* own = made.certificate.get();
  const auto& signer = issuer != nullptr ? *issuer : made;
  const auto extend = [&](int kind, const char* text) {
    X509V3_CTX context{};
    X509V3_set_ctx(&context, signer.certificate.get(), own, nullptr, nullptr,
                   0);
    const owned<X509_EXTENSION> extension{
        X509V3_EXT_conf_nid(nullptr, &context, kind, text),
        X509_EXTENSION_free};
    return extension && X509_add_ext(own, extension.get(), -1) == 1;
  };
  require(made.key && own != nullptr &&
              X509_set_version(own, X509_VERSION_3) == 1 &&
              ASN1_INTEGER_set(X509_get_serialNumber(own), serial) == 1 &&
              X509_gmtime_adj(X509_getm_notBefore(own), -day) != nullptr &&
              X509_gmtime_adj(X509_getm_notAfter(own), 3650 * day) != nullptr &&
              X509_set_pubkey(own, made.key.get()) == 1 &&
              X509_NAME_add_entry_by_txt(
                  X509_get_subject_name(own), "CN", MBSTRING_ASC,
                  reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1,
                  0) == 1 &&
              X509_set_issuer_name(
                  own, X509_get_subject_name(signer.certificate.get())) == 1 &&
              extend(NID_basic_constraints,
                     issuer != nullptr ? "critical,CA:FALSE"
                                       : "critical,CA:TRUE,pathlen:0") &&
              extend(issuer != nullptr ? NID_ext_key_usage : NID_key_usage,
                     purpose) &&
              (other_names.empty() ||
               extend(NID_subject_alt_name, other_names.c_str())) &&
              X509_sign(own, signer.key.get(), EVP_sha256()) > 0,
          "cannot make a certificate");
  return made;
}

template <class Write>
void write_new(const std::string& path, mode_t mode, Write write) {
  const descriptor file{
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL, mode)};
  if (const auto why = reason(); !file)
    give_up("cannot write " + path + ": " + why);
  const owned<BIO> sink{BIO_new_fd(file.get(), BIO_NOCLOSE), BIO_free_all};
  require(write(sink.get()) == 1, "cannot write " + path);
}

credentials names_in(const std::string& folder, const std::string& role) {
  return {folder + "/ca.pem", folder + "/" + role + ".pem",
          folder + "/" + role + ".key"};
}

} // namespace

credentials credentials_in(const std::string& folder, const std::string& role) {
  auto files = names_in(folder, role);
  const owned<SSL_CTX> context{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  SSL_CTX_set_default_passwd_cb(context.get(),
                                [](char*, int, int, void*) { return 0; });
  require(SSL_CTX_load_verify_locations(context.get(), files.authority.c_str(),
                                        nullptr) == 1,
          "cannot use " + files.authority);
  require(SSL_CTX_use_certificate_chain_file(context.get(),
                                             files.certificate.c_str()) == 1,
          "cannot use " + files.certificate);
  require(SSL_CTX_use_PrivateKey_file(context.get(), files.key.c_str(),
                                      SSL_FILETYPE_PEM) == 1,
          "cannot use " + files.key);
  return files;
}

void expect_server(std::string name) {
  expected_name = std::move(name);
}

void certify(const std::string& folder, const std::vector<std::string>& hosts) {
  std::string names;
  for (const auto& host : hosts)
    names.append(names.empty() ? "" : ",")
        .append(is_an_address(host) ? "IP:" : "DNS:")
        .append(host);
  const auto server = names_in(folder, "server");
  const auto client = names_in(folder, "client");
  for (const auto& path : {server.authority, server.certificate, server.key,
                           client.certificate, client.key})
    if (::access(path.c_str(), F_OK) == 0)
      give_up(path + " is there already: name a new folder");
  // The authority's key is never stored, so nobody can issue more certificates.
  const auto authority =
      issue("troupe authority", 1, nullptr, "critical,keyCertSign");
  const auto write_certificate = [](const std::string& path,
                                    const identity& of) {
    write_new(path, 0644, [&](BIO* sink) {
      return PEM_write_bio_X509(sink, of.certificate.get());
    });
  };
  const auto write_both = [&](const credentials& files, const identity& of) {
    write_certificate(files.certificate, of);
    write_new(files.key, 0600, [&](BIO* sink) {
      return PEM_write_bio_PrivateKey(sink, of.key.get(), nullptr, nullptr, 0,
                                      nullptr, nullptr);
    });
  };
  write_certificate(server.authority, authority);
  write_both(server,
             issue("troupe server", 2, &authority, "serverAuth", names));
  write_both(client, issue("troupe client", 3, &authority, "clientAuth"));
}

std::string last_tls_error() {
  return error_text(last_error);
}

} // namespace troupe::core::remote_proxy

/// Wraps OpenSSL's function of this name to empty the error queue. CAF serves
/// every connection on one thread and never empties that thread's queue, so one
/// peer's failure would be taken for the next peer's too.
extern "C" int SSL_get_error(const SSL* connection, int returned) {
  static auto* const real = reinterpret_cast<decltype(&SSL_get_error)>(
      ::dlsym(RTLD_NEXT, "SSL_get_error"));
  const int kind = real(connection, returned);
  if (const auto code = ERR_peek_error(); code != 0)
    troupe::core::remote_proxy::last_error = code;
  if (const auto verdict = SSL_get_verify_result(connection);
      verdict == X509_V_ERR_HOSTNAME_MISMATCH ||
      verdict == X509_V_ERR_IP_ADDRESS_MISMATCH)
    troupe::core::remote_proxy::give_up(
        "its certificate is not for " +
        troupe::core::remote_proxy::expected_name +
        ": check 'server_name', or make one with 'troupe certs --host'");
  ERR_clear_error();
  return kind;
}

/// Wraps OpenSSL's function of this name, since CAF has no way to have a peer's
/// name checked.
extern "C" SSL* SSL_new(SSL_CTX* context) {
  using namespace troupe::core::remote_proxy;
  static auto* const real =
      reinterpret_cast<decltype(&SSL_new)>(::dlsym(RTLD_NEXT, "SSL_new"));
  SSL* made = real(context);
  if (made != nullptr && !expected_name.empty())
    require((is_an_address(expected_name)
                 ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(made),
                                                 expected_name.c_str())
                 : SSL_set1_host(made, expected_name.c_str())) == 1,
            "cannot check for the name " + expected_name);
  return made;
}
