#pragma once

#include <string>
#include <vector>

namespace troupe::core::guest {

/// Variables that make pip and npm install into `folder`, and programs find
/// what is there, so that nothing is added to the machine that hosts a sandbox.
inline std::vector<std::string> package_variables(const std::string& folder,
                                                  const std::string& path) {
  return {"PIP_TARGET=" + folder + "/python",
          "PYTHONPATH=" + folder + "/python",
          "NPM_CONFIG_PREFIX=" + folder + "/npm",
          "NODE_PATH=" + folder + "/npm/lib/node_modules",
          "PATH=" + folder + "/python/bin:" + folder + "/npm/bin:" + path};
}

} // namespace troupe::core::guest
