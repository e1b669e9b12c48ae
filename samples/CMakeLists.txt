add_executable(train_loader c/train_loader.c)
target_link_libraries(train_loader PRIVATE feedline)

add_executable(quickstart c/quickstart.c)
target_link_libraries(quickstart PRIVATE feedline)

add_executable(evaluate c/evaluate.c)
target_link_libraries(evaluate PRIVATE feedline ZLIB::ZLIB)

add_executable(frame_server c/frame_server.c)
target_link_libraries(frame_server PRIVATE feedline CUDA::cudart_static Threads::Threads)

add_executable(use_plugin c/use_plugin.c)
target_link_libraries(use_plugin PRIVATE feedline)

add_executable(augment cpp/augment.cc)
target_link_libraries(augment PRIVATE feedline Threads::Threads)

add_subdirectory(plugin)
set_target_properties(sample_plugin PROPERTIES LINKER_LANGUAGE CXX)  # Which knows the sanitizers.
