# Most of a file's compile time goes on headers and templates that its neighbours
# share, so a folder's files are compiled several at a time. No two files of one
# folder may therefore use the same private name.
# With ACROSS_FOLDERS, and in a build with sanitizers, which is the slowest to
# compile, all of the target's files count as one folder's.
function(troupe_unite target)
  if(NOT TROUPE_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes each included file for a header, where a private base class is a fault.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  set(files_in_batch 12) # More would take too much memory to optimise.
  if(TROUPE_SANITIZE)
    set(files_in_batch 40)
  endif()
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_filename_component(folder "${source}" DIRECTORY)
    get_filename_component(folder "${folder}" NAME)
    if(TROUPE_SANITIZE OR "ACROSS_FOLDERS" IN_LIST ARGN)
      set(folder all)
    endif()
    math(EXPR seen_${folder} "${seen_${folder}} + 1")
    math(EXPR batch "(${seen_${folder}} - 1) / ${files_in_batch}")
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${folder}_${batch})
  endforeach()
endfunction()
