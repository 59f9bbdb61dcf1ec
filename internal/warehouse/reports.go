package warehouse

// reportRoutes adds the routes for runs, steps, find and reports.
func (s *Server) reportRoutes() {}
