# The build tree is laid out like an install. These functions put a file in both; `path` starts from their top.

function(install_as_built path)
    cmake_path(GET path PARENT_PATH directory)
    install(FILES ${CMAKE_BINARY_DIR}/${path} DESTINATION ${directory})
endfunction()

function(add_link path target)
    cmake_path(GET path PARENT_PATH directory)
    file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/${directory})
    file(CREATE_LINK ${target} ${CMAKE_BINARY_DIR}/${path} SYMBOLIC)
    install_as_built(${path})
endfunction()

function(add_configured_file path template)
    configure_file(${template} ${CMAKE_BINARY_DIR}/${path} @ONLY)
    install_as_built(${path})
endfunction()
