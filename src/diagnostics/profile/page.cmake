# Makes one string literal, profile_page.inc, of the report's HTML, style and script.
function(isoshmem_embed_profile_page target)
    foreach(part html css js)
        set(source ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/page.${part})
        file(READ ${source} ${part})
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    endforeach()
    string(REPLACE "{{style}}" "${css}" html "${html}")
    string(REPLACE "{{script}}" "${js}" html "${html}")
    file(CONFIGURE OUTPUT generated/profile_page.inc CONTENT "R\"page(@html@)page\"\n" @ONLY)
    target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()

isoshmem_embed_profile_page(isoshmem_core)
