# The hosted sandboxes, and the libraries that only they need.
file(GLOB_RECURSE hosted_sources CONFIGURE_DEPENDS providers/hosted/*.cpp)
target_sources(troupe_providers PRIVATE ${hosted_sources})

# Only headers, and none of ours shows them: the installed package needs no more.
find_path(protozero_folder protozero/pbf_reader.hpp REQUIRED)
target_include_directories(troupe_providers SYSTEM PRIVATE "${protozero_folder}")
