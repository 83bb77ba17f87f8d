package embedded

import (
	"net/url"
	"os"

	"locklab/runner/target"
)

// Running gives the trials' addresses of those servers of a data directory that another process holds. It starts and creates nothing.
func Running(dataDir string) (servers target.Servers) {
	if files, held := held(dataDir); held {
		if exists(files.postgresSocketDir()) {
			servers.PostgresURL = files.postgresURL(trialRole, trialDatabase)
		}
		if exists(files.redisSocket()) {
			servers.RedisURL = files.redisURL(nil)
		}
	}
	if files, held := held(NewMySQL(dataDir).dir); held {
		servers.MySQLURL = files.mysqlURL(url.User(trialRole))
	}
	return servers
}

func held(dataDir string) (layout, bool) {
	if !exists(dataDir) {
		return layout{}, false
	}
	files, err := locate(dataDir)
	return files, err == nil && files.checkSocketDir() == nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
